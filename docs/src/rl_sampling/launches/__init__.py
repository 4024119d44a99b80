"""Find the launches in what the user gives, by asking each framework in turn. Nothing here knows a verdict."""
