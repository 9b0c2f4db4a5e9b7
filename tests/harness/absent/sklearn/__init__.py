"""Zeus imports scikit-learn, which is 200 MB with SciPy, for one function."""
