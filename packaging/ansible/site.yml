# ansible-playbook -i INVENTORY site.yml -e nodecheck_package=/path/to/nodecheck.deb
- name: Guard the execute nodes
  hosts: all
  roles:
    - nodecheck
