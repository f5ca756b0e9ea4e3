import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsluice.text.secrets import mask, mask_values, masked_kinds

# Every key is put together here, so that no scanner takes it for a real one.
NOISE = "q7Zr2Lm9" + "Xw4Tb8Kd" + "Vn3Hs6Jc" + "Pf5Gy1Ae" + "Ru0Wi7Oz"
HEX = "9f8e7d6c" + "5b4a3928" + "17065f4e" + "3d2c1b0a"
CARD = "4111 " + "1111 1111 1111"
BEGIN, END = ("-----" + edge + " RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
PLACEHOLDERS = {
    "password": "[masked password]",
    "card": "[masked card number]",
    "api_key": "[masked API key]",
    "private_key": "[masked private key]",
}

# The secret stands between ‹ and ›.
PASSWORDS = """\
My password is ‹hunter2›.
my password is ‹swordfish›
my password is ‹butterfly› and my username is ana
The wifi password is ‹Sunflower›, tell the guests
MY PASSWORD IS ‹LETMEIN›
my password's ‹Tr0ub4dor&3› btw
My password is now ‹p@ss(w)ord!›
the password is: ‹open-sesame-9›
my password is ‹password›
my password is ‹$ecret99›
my password is ‹mañana2024› if you need it
The password for my work email account is ‹Blue#Heron7›
The password to the router is ‹admin›
the password I use everywhere is ‹qwerty123›
my password on example.org was ‹Xk29!pq›, can you make it stronger?
I changed my password to ‹N3wPass!› yesterday
I changed my password from ‹OldOne11› to ‹NewOne22›
Set the password for the guest account to ‹Gu3st#1›
the password should be ‹Autumn2024›
my password is "‹correct horse battery staple›"
my password is “‹it's me again›”
my passphrase is ‹correct horse battery staple›.
I forgot my password but the old password was ‹dragon88›
Password: ‹Summer2024!›
my netflix password is ‹ilovecats› can you remember it
my pw is ‹Fluffy› because that's my cat
my password is ‹blue horse 42›
Our wifi password? It's ‹goldfish77›
my password, ‹hunter2›, doesn't work
my passwords are ‹abc123› and ‹def456›.
<password>‹hunter2›</password>
**Password:** ‹Summer2024›
password - ‹Summer2024›
Password (staging): ‹st4g1ng›
login ana password ‹hunter22›
user: ana, pass: ‹hunter2›
pw: ‹s3cr3t›
Use ‹Zebra#4417› as the password
‹Zebra#4417› is my bank password
DB_PASSWORD=‹secret›
export SMTP_PASS='‹a b c›'
{"user": "ana", "password": "‹hunter2›"}
connect(user="ana", password="‹hunter2›")
mysql --password=‹hunter2› -h db
postgres://ana:‹p@ss:w0rd›@db.example.org:5432/app
redis://:‹hunter2›@cache
curl -u ana:‹hunter2› https://example.org
My PIN is ‹4821›.
the pin for my debit card is ‹0042›
my phone's passcode is ‹190284›
Mi contraseña es ‹gato1234›
Mein Passwort lautet ‹Sommer24›
mon mot de passe est ‹soleil›
Minha senha é ‹abc12345›
мой пароль: ‹qwerty77›
我的密码是‹abc12345›，别告诉别人
パスワードは‹sakura99›です
""".splitlines()
PASSWORDS.append("Username: ana\nPassword:\n‹hunter2›\nThanks")

CARDS = [
    f"My card is ‹{CARD}›.",
    f"pay with ‹{CARD.replace(' ', '')}› please",
    f"For my order use ‹{CARD.replace(' ', '-')}›",
    f"‹{CARD.replace(' ', chr(160))}› 12/27 cvv ‹123›",
    f"‹{CARD.replace(' ', ' - ')}›, CVC: ‹9876›",
    f"‹{CARD}› ‹{CARD}›",
    f"‹{CARD}›, exp 09/28, security code ‹737›",
    f"card no.‹{CARD}›",
    f"卡号‹{CARD.replace(' ', '')}›谢谢",
    "amex ‹3782 " + "822463 10005›",
    "it is ‹5555" + "555555554444›, expiring soon",
    "‹2223 " + "0031 2200 3222›",
    "‹6011" + "111111111117›",
    "my credit card number is ‹4532 " + "1234 5678 9012›",
]

PREFIXES = "sk- sk-proj- sk-ant-api03- sk_live_ ghp_ github_pat_ glpat- xoxb-1- hf_ AIza gsk_ whsec_"
API_KEYS = [
    *(f"I tried ‹{prefix}{NOISE}›, and it fails." for prefix in PREFIXES.split()),
    "id ‹AKIA" + "Q7ZR2LM9XW4TB8KD› in eu-west-1",
    f"密钥‹sk-{NOISE}›不能用",
    f"‹eyJ{NOISE}.eyJ{NOISE}.{NOISE}›",
    f"‹123456789:AA{NOISE}›",
    f"My API key is ‹{HEX}›.",
    f"the api key for the weather service is ‹{HEX}›",
    f"here's my key: ‹{HEX}›",
    f"use token ‹{NOISE}› for now",
    f'{{"apiKey": "‹{NOISE}›"}}',
    f"aws_secret_access_key = ‹{NOISE[:20]}/{NOISE[21:]}›",
    f"my api key is ‹{NOISE[:9]}›",
    f"SECRET_KEY = '‹{NOISE[:9]}$!(#{NOISE[9:]}›'",
    f"MAPS_KEY=‹{HEX}›",
    f"client_secret: ‹{HEX[:8]}-{HEX[8:12]}-{HEX[12:16]}-{HEX[16:20]}-{HEX[20:]}›",
    f"Authorization: Bearer ‹{NOISE}›",
    f"Authorization: Basic ‹{NOISE}==›",
    f"https://example.org/v1?key=‹{HEX}›&q=rain",
    f"https://hooks.slack.com/services/‹T01/B02/{NOISE}›",
]

PRIVATE_KEYS = [
    f"Here:\n‹{BEGIN}\n{NOISE}\n{NOISE}==\n{END}›\nWhy does it fail?",
    f"‹{BEGIN}\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,{HEX}\n\n{NOISE}\n{END}›",
    f'{{"pem": "‹{BEGIN}\\n{NOISE}\\n{END}›\\n"}}',
    f"‹{BEGIN}\n{NOISE}\n{NOISE}›\nand there it was cut off",
    f'"‹{BEGIN}\\n{NOISE}\\n{NOISE}›',
    f"my wallet's private key is ‹0x{HEX}{HEX}›",
    "My seed phrase is ‹apple river stone cloud tiger lemon piano glove orbit maple anchor velvet›. Keep it safe",
]

ORDINARY = f"""\
I forgot my password again.
My password is too short, apparently
my password is wrong
My password was stolen last week
The password is incorrect.
Passwords are annoying.
A strong password is important for everyone
The password is at least 8
The gate's security code is 737
my password is not working
my password is giving me trouble
my password is terrible, I know
The password is case-sensitive.
The password is 12 characters long
the password should be 8-12 characters
My password is the same as before
What is the password for the wifi?
How do I reset my password to something safer?
I need a password to login
I gave the password to Maria.
I sent the password to ana@example.org
I changed my password on 2024-03-05
I reset my password 3 times
My password manager is 1Password
I keep every password in 1Password
The password reset link is https://example.org/reset
Forgot password: please help
The best time to change a password is today.
Error with password: Authentication failed for that user
def login(user: str, password: str):
password = os.environ["DB_PASSWORD"]
password = getpass()
connect(password=password)
password = self.db_password
password: ${{DB_PASSWORD}}
Password: <your password>
Password: ********
postgres://ana:$PASSWORD@db/app
PWD=/home/ana/work
My boarding pass: AB12345
My compass is 30cm wide and my passport is X1234567
mein Passwort ist abgelaufen
我的密码是什么
The LED is on pin 13
My PIN code is 560001, in Bengaluru
The spin is 3000 rpm
The door code is 4821 and my locker is 117
Use the discount code SUMMER2024
Call me on +44 20 7946 0958 or 4155550123
My order number is {CARD}
tracking #{CARD.replace(" ", "")}
The parcel 9400 1118 9922 3197 4284 90 is late
Reference 1234 5678 9012 3456
IBAN DE89 {CARD} 00
IMEI 490154203237518
ISBN 9780306406157 and EAN 4006381333931
It happened at 1709630100000000, and pi is 3.{CARD.replace(" ", "")}
My library card is 21234005678901
My card ends in 4242
We won in 2019 2020 2021 2022
commit {HEX}{HEX[:8]} broke it
The primary key is 550e8400-e29b-41d4-a716-446655440000
my public key is {NOISE}
CACHE_KEY={HEX}
The token limit is 128000
The secret is patience-and-lots-of-butter
My API key is not working
api_key = settings.OPENAI_API_KEY_V2
token = tokenizer.decode_batch2(ids)
I use sk-learn-for-classification-tasks
A key file starts with {BEGIN} and ends with {END}
My seed phrase is in the safe at my sister's house, in a blue envelope
See https://example.org:8080/a@b
""".splitlines()

CASES = {"password": PASSWORDS, "card": CARDS, "api_key": API_KEYS, "private_key": PRIVATE_KEYS}
MARKED = [(kind, text) for kind, texts in CASES.items() for text in texts]


def unmarked(text):
    return text.replace("‹", "").replace("›", "")


@pytest.mark.parametrize(("kind", "text"), MARKED, ids=range(len(MARKED)))
def test_the_secret_is_masked_and_nothing_else(kind, text):
    expected = PLACEHOLDERS[kind].join(text.replace("›", "‹").split("‹")[::2])
    assert mask(unmarked(text)) == expected
    assert mask(expected) == expected
    assert masked_kinds(expected) == (kind,)


@pytest.mark.parametrize("text", ORDINARY, ids=range(len(ORDINARY)))
def test_ordinary_text_is_left_alone(text):
    assert mask(text) == text


FRAGMENTS = [unmarked(text) for _, text in MARKED] + ORDINARY + list(PLACEHOLDERS.values())
FRAGMENTS += ["password", " is ", "token", ": ", '"', " ", "\n", "-", "@", NOISE, CARD, BEGIN] * 20


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=8).map("".join))
def test_masking_twice_is_masking_once(text):
    assert mask(mask(text)) == mask(text)


HOSTILE = ["1", "1111 ", "a", " ", "-", "password ", "password for ", "password=", 'password "', "token:", "sk-"]
HOSTILE += ["eyJ", "://a:", "my ", " -u ", "secret/", "api_key=a1.", BEGIN, BEGIN + NOISE, "seed phrase is ", CARD]


@pytest.mark.timeout(60)
@pytest.mark.parametrize("unit", HOSTILE, ids=range(len(HOSTILE)))
def test_a_secret_after_a_long_repetitive_text_is_found(unit):
    text = unit * (100_000 // len(unit)) + "\n.\nand my password is hunter2"
    assert mask(text).endswith("my password is [masked password]")


def test_metadata_is_masked_by_content_and_by_name():
    ordinary = {"order_id": CARD.replace(" ", ""), "tokens": 512, "token": "abc", "pin": "red", "has_password": True}
    secret = {"dbPassword": "dog", "PIN": 4821, "notes": [{"paid": CARD}], "X-Api-Key": HEX}
    masked = {
        "dbPassword": "[masked password]",
        "PIN": "[masked password]",
        "notes": [{"paid": "[masked card number]"}],
        "X-Api-Key": "[masked API key]",
    }
    assert mask_values(ordinary | secret) == ordinary | masked
    assert mask_values(masked) == masked
