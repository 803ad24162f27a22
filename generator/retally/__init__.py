"""Retally turns a study's per-case records into its companion website."""
