//! Made-up secrets stay out of the log.

use super::*;

/// `@@` stands for the secret.
const COMMANDS: &str = r#"redis-cli AUTH @@
redis-cli -h cache auth admin @@
sudo redis-cli CONFIG SET requirepass @@
ssh cache "redis-cli ACL SETUSER app on '>@@'"
vault login @@
vault operator unseal @@
vault kv put secret/shop value=@@
mysqladmin -u root password @@
rabbitmqctl add_user app @@
openssl passwd -6 @@
kubectl create secret generic db --from-literal=dsn=@@
az keyvault secret set --name a --value @@
aws secretsmanager create-secret --name a --secret-string @@
heroku config:set MAILER=@@
npm config set //registry.example/:_authToken @@
mc alias set store https://store.example admin @@
ngrok config add-authtoken @@
nmcli device wifi connect home password @@
curl https://hooks.example/services/T1/B2/@@
curl https://api.example/bot123:@@/sendMessage
curl 'https://api.example/v1?key=@@&q=a'
curl 'https://api.example/run?code=@@'
curl 'https://store.example/a?X-Amz-Signature=@@'
git clone https://@@@git.example/a.git
sed -i 's/DB_PASSWORD=.*/DB_PASSWORD=@@/' .env
sed -i "s|^password: .*|password: @@|" a.yaml
sed -i 's/\(API_TOKEN=\).*/\1@@/' .env
sed -i '/^secret/s/=.*/=@@/' a.ini
sed -i 's/password=@@/password=other/' a.ini
sed -i 's/__PASSWORD__/@@/g' a.conf
python3 -c "import os; os.environ['API_KEY'] = '@@'"
python3 -c "import db; db.connect(user='a', password='@@')"
python3 -c "import requests; requests.get('https://a.example', auth=('me', '@@'))"
python3 -c "token = '@@'; print(1)"
echo "define('DB_PASSWORD', '@@');" >> wp-config.php
echo '<password>@@</password>' > settings.xml
echo 'machine a.example login me password @@' > ~/.netrc
echo 'db:5432:shop:app:@@' > ~/.pgpass
printf 'user me\npassword @@\n' > a.conf
app --dsn 'me:@@@tcp(db:3306)/shop'
cat > keepalived.conf <<END⏎  auth_pass @@⏎END"#;

#[test]
fn secrets_in_arguments_addresses_scripts_and_files_are_left_out() {
    let (scratch, secret) = (Scratch::new(), "q7Zk2mWx9Lp4Rt8Vb3Nc");
    let commands: Vec<String> =
        COMMANDS.lines().map(|line| line.replacen("@@", secret, 1).replace('⏎', "\n")).collect();
    let kept = [
        "sed -i 's/port=80/port=81/' a.ini",
        "git clone https://git.example/a/b.git",
        "redis-cli get a",
        "echo done | tee log",
    ];
    let all = commands.iter().map(String::as_str).chain(["redis-cli AUTH q7Z"]).chain(kept);
    scratch.pipe(
        "batch --audit-log ../home/audit.jsonl",
        all.map(|it| format!("{}\n", json!({"input": [it]}))).collect::<String>(),
    );
    let records = scratch.audit_records();
    let leaks: Vec<_> =
        records.iter().filter(|record| record.to_string().contains("q7Z")).map(|it| &it["original"][0]).collect();
    assert!(leaks.is_empty(), "{leaks:#?}");
    assert_eq!(records[commands.len() + 1..].iter().map(|record| &record["original"][0]).collect::<Vec<_>>(), kept);
}
