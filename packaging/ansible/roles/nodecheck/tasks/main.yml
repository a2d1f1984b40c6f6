- name: Require a package
  ansible.builtin.assert:
    that: nodecheck_package is search('[.](deb|rpm)$')
    fail_msg: Set nodecheck_package to the file that `make deb` or `make rpm` built.
    quiet: true

- name: Copy the package
  ansible.builtin.copy:
    src: "{{ nodecheck_package }}"
    dest: /var/cache/{{ nodecheck_package | basename }}
    mode: "0644"

- name: Install the .deb
  ansible.builtin.apt:
    deb: /var/cache/{{ nodecheck_package | basename }}
  when: nodecheck_package.endswith('.deb')
  notify: Reconfigure HTCondor

- name: Install the .rpm
  ansible.builtin.dnf:
    name: /var/cache/{{ nodecheck_package | basename }}
    disable_gpg_check: true
  when: nodecheck_package.endswith('.rpm')
  notify: Reconfigure HTCondor

- name: Write the settings
  ansible.builtin.copy:
    content: "{{ nodecheck_settings }}\n"
    dest: /etc/nodecheck/conf.d/ansible.toml
    mode: "0644"

- name: Generate the HTCondor drop-in
  ansible.builtin.command: /usr/bin/nodecheck condor-config {{ '--enforce' if nodecheck_enforce | bool else '' }}
  register: nodecheck_dropin
  changed_when: false

- name: Run preflight
  ansible.builtin.command: /usr/bin/nodecheck preflight {{ nodecheck_preflight_options }}
  changed_when: false

- name: Write the HTCondor drop-in
  ansible.builtin.copy:
    content: "{{ nodecheck_dropin.stdout }}\n"
    dest: /etc/condor/config.d/90-nodecheck.conf
    mode: "0644"
  notify: Reconfigure HTCondor

- name: Start HTCondor
  ansible.builtin.systemd:
    name: condor
    state: started
    enabled: true
  register: nodecheck_condor
