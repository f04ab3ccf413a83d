access_project_ids: null
description: null
id: eeeeeeee-0000-4000-8000-000000000001
is_public: true
name: fast
properties: {}
