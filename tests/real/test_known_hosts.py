"""Asking the collector must not decide whom the node trusts."""

SSL_FIRST = """
SEC_DEFAULT_AUTHENTICATION_METHODS = SSL, IDTOKENS, FS
SEC_CLIENT_AUTHENTICATION_METHODS = SSL, IDTOKENS, FS
SEC_DAEMON_AUTHENTICATION_METHODS = SSL, IDTOKENS, FS
SEC_ADVERTISE_STARTD_AUTHENTICATION_METHODS = SSL, IDTOKENS, FS
AUTH_SSL_SERVER_CERTFILE = /etc/condor/own.pem
AUTH_SSL_SERVER_KEYFILE = /etc/condor/own.key
"""
SELF_SIGNED = """
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=cm.pool.test \
    -out /etc/condor/own.pem -keyout /etc/condor/own.key
"""
RECORDS = "find /etc/condor /root /home /dev/shm -name known_hosts"


def test_a_run_records_no_certificate(pool):
    pool.cm.sh(SELF_SIGNED)
    for host in (pool.cm, pool.ep):
        pool.configure(SSL_FIRST, host)
    pool.start_central_manager()
    assert pool.ep.nodecheck("--only network")["network.credentials"]["status"] == "ok"
    pool.ep.run("nodecheck agent")
    assert pool.ep.sh(RECORDS) == ""
    pool.ep.run("condor_ping -type collector ADVERTISE_STARTD")
    assert pool.ep.sh(RECORDS) == "/etc/condor/known_hosts"
