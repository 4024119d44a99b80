- name: penalty_loop
  _target_: verl_penalty_loop.PenaltyLoop
