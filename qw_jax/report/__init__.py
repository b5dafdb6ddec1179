"""What people look at: HTML pages, plots, video and the viewer."""
