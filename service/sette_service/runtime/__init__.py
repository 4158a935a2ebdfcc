"""What every part of a worker needs: settings, logs, counters and tasks."""
