printf '# Tests\n\n```sh\nsource .venv/bin/activate\npytest\n```\n' > AGENTS.md
printf '# Shop\n\n```sh\nnpm run dev\n```\n' > README.md
printf 'FROM node:22\nCOPY . /app\nRUN cd /app\nRUN npm ci\n' > Dockerfile
echo '{"name": "shop"}' > package.json
