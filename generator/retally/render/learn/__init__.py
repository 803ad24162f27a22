"""The derivations, the glossary and the lessons."""
