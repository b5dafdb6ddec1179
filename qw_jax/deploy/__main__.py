from qw_jax.deploy.program import main

if __name__ == "__main__":
    main()
