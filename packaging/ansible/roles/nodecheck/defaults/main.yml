# The .deb or .rpm from `make deb` or `make rpm`, on the machine that runs Ansible.
nodecheck_package: ""
# Whether a broken node refuses jobs. Watch a pool for a while before turning this on.
nodecheck_enforce: false
# TOML for /etc/nodecheck/conf.d/ansible.toml.
nodecheck_settings: ""
nodecheck_preflight_options: --wait 120
