created_at: '2026-12-25T19:07:34.699781'
description: null
id: cccccccc-0000-4000-8000-000000000001
name: of-bootable
properties: {}
size: 10
status: available
volume_id: bbbbbbbb-0000-4000-8000-000000000001
