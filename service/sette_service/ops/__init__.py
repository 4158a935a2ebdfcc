"""What operators read: the status, the metrics and the monitor's verdicts."""
