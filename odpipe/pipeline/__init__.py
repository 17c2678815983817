"""The assets as the library knows them: what each needs, and what of it is on disk."""
