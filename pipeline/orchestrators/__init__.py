"""The same pipeline under other orchestrators: Beam, Airflow, Kubeflow, or any script."""
