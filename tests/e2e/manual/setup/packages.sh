ln -s "$PROJECT/rules" .
