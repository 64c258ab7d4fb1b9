"""The built-in paradigms. Each has a module of its name with its rules and `PARADIGM`, beside its TOML."""
