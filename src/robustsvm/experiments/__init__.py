"""The papers' tables and our benchmarks. Run them with ``python -m robustsvm.experiments``."""
