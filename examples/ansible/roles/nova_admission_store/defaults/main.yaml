# Required: nova_admission_database_host, the HOST or HOST:PORT at which the replicas reach MariaDB,
# and nova_admission_database_password, which the role gives to the user that it makes.
nova_admission_database_options: ""  # the URL's query, such as ssl_ca=/etc/ssl/certs/cloud.pem

# Where and how an administrator runs MariaDB's client. The defaults use root's own socket login.
nova_admission_database_admin_host: "{{ ansible_play_hosts_all | first }}"
nova_admission_database_admin_password: ""
nova_admission_database_client: [mariadb, --user=root]
nova_admission_database_exec: []  # what to put before the client to run it in a container

# These fit examples/deploy/nova-admission.service.
nova_admission_database_file: /etc/nova-admission/database
nova_admission_restart: [systemctl, try-restart, nova-admission*.service]
nova_admission_restart_seconds: 10
