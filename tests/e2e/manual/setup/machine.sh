# A repository with one edited file.
mkdir docs src
echo 'Read me.' > docs/index.md
echo 'print(1)' > src/app.py
echo 'print(2)' > src/cli.py
git init --quiet
git add .
git -c user.name=me -c user.email=me@example.com commit --quiet --message Start
echo 'print(3)' >> src/app.py
