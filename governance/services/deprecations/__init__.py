"""A deprecation from announcement to removal. `lifecycle` starts and steers one, `assessments` says where it stands,
and `escalation` tells people. The rules that need no database are in `engine.deprecations`.
"""
