"""The maths and the shared types: parameters, filters, distributions, traces, releases and behaviours."""
