# For the monitoring profile of docker-compose.yml.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: fftq
    # A scaled service has one address for each container.
    dns_sd_configs:
      - names: [worker, worker-gpu]
        type: A
        port: 8080
    # DNS forgets a container that has stopped. FftqWorkerDown needs to know which targets vanish like that.
    relabel_configs:
      - {target_label: discovery, replacement: dns}
