- name: penalty_loop
  _target_: verl_penalty_loop.PenaltyLoop
  extra_sampling:
    repetition_penalty: 1.2
