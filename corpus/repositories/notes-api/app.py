from flask import Flask  # type: ignore[import-not-found]

app = Flask(__name__)
app.add_url_rule("/health", "health", lambda: "ok")
