"""Lets zeus.utils.metric be imported. Its two functions on data frames cannot run."""
