printf '# Set up\n\n```sh\npython3 -m venv env\nsource env/bin/activate\npip install flask  # the server\n```\n' > setup.md
