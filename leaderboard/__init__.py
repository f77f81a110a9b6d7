"""Statistics, rankings, figures and the page. Takes records and arrays; needs no JAX or MLflow."""
