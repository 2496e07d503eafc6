cat > plan.sh <<'END'
sudo tee /etc/nginx/conf.d/app.conf <<EOF
proxy_set_header Host $host;
EOF
END
