"""Certificates and password hashes for the tests' own servers."""
import subprocess

from daemons import need

# bcrypt of "secret", at the lowest cost.
SECRET_HASH = "$2b$04$2ccLI4mnBzdw7qwqbA6evOMGru.BDqI0wgFt7o9l/1OJ7rnpC5/Yq"


def make_certificate(folder, name, signer=None, purpose="serverAuth,clientAuth"):
    """Writes NAME.crt and NAME.key. Without a signer it is an authority of its own."""
    signing = ["-CA", f"{signer}.crt", "-CAkey", f"{signer}.key", "-addext", "basicConstraints=CA:FALSE",
               "-addext", f"extendedKeyUsage={purpose}"] if signer else []
    subprocess.run([need("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1",
                    "-nodes", "-days", "2", "-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1",
                    "-keyout", f"{name}.key", "-out", f"{name}.crt", *signing],
                   cwd=folder, check=True, capture_output=True)
    (folder / f"{name}.key").chmod(0o644)
