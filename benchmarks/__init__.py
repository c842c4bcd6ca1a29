"""What remakes the stored data and reproduces the published figures. Run each as `python -m benchmarks.NAME`."""
