- name: Reconfigure HTCondor
  ansible.builtin.command: condor_reconfig
  changed_when: true
  when: not nodecheck_condor.changed
