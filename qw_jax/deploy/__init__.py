"""The program that runs a policy on a robot. It needs only Python 3.8, NumPy and onnxruntime."""
