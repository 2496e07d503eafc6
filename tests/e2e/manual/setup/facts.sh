cp -R "$PROJECT/examples" .
