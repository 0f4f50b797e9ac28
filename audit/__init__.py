"""Answer and evidence in, claims and issue codes out. The auditor only judges: it never edits an answer."""
