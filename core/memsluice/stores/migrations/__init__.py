"""Opens what earlier versions stored. Their shapes are known here, and nowhere else."""
