"""Measures the auditor on labelled answers, and fits its calibration."""
