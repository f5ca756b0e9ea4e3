# For docker-compose.yml. Docker's DNS gives one address for each replica of a service,
# so `--scale` needs no change here.
global:
  scrape_interval: 10s
  evaluation_interval: 30s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: critic
    dns_sd_configs:
      - {names: [critic], type: A, port: 8421, refresh_interval: 10s}
  - job_name: construct
    dns_sd_configs:
      - {names: [construct], type: A, port: 8421, refresh_interval: 10s}
  - job_name: evolve
    dns_sd_configs:
      - {names: [evolve], type: A, port: 8421, refresh_interval: 10s}
  - job_name: api
    dns_sd_configs:
      - {names: [api], type: A, port: 8420, refresh_interval: 10s}
