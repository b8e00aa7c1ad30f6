"""Public detectors that label training photos with boxes. None of them is shipped."""
