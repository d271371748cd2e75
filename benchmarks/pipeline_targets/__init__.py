"""What the scripts for pipelines share."""
