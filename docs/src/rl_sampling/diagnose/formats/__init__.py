"""One reader for each kind of file in which a run logs its metrics. Each gives `Records`."""
