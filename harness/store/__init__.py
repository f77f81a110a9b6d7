"""Where finished runs are kept: a folder of result files, or MLflow."""
