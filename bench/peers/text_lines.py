"""Seeded lines of text: awkward ones that test tokenizers, and plain prompts for timing."""

# ruff: noqa: RUF001, SIM905 (look-alike letters are the point, and words read best as a sentence)

import random
import unicodedata

PROSE = (
    "this flow is part of an attack that floods the server with requests until it stops answering "
    "a scanner probes many ports on one host and sends few packets to each of them "
    "benign traffic comes from ordinary browsing mail backups and software updates "
    "the botnet exfiltrates credentials through DNS tunnelling after a brute-force SSH login"
).split()
WORDS = [
    *PROSE,
    *"Québec naïve Ångström façade ÉCOLE straße İstanbul ıslak Łódź tấn công mạng Ǆ ﬁrewall".split(),
    *"网络攻击 拒绝服务 ポートスキャン がぎぐ ﾊﾟｹｯﾄ 서비스 거부 공격 𠀀𪜀 豈".split(),
    *"ΕΠΊΘΕΣΗΣ δίκτυο Сканирование портов йёЙ هَجْمَة شبكة מִתְקָפָה नेटवर्क हमला การโจมตี".split(),
    *"🔥 🛡️ 👩‍💻 👨‍👩‍👧‍👦 👍🏽 🇨🇦 ❤️ 1️⃣ ™️ ½ ㎒ ① Ａｂｃ x²".split(),
    *"192.168.0.1:443 ' OR 1=1;-- <script>alert(1)</script> $5.00 don't “quoted” … —".split(),
    *"¿qué? a_b ##ing ▁".split(),
]
SPECIALS = "[CLS] [SEP] [MASK] [PAD] [UNK] [mask] [SEP <s> </s> <mask> <pad> <unk> <S>".split()
INVISIBLE = "\0\x01\x08\x0b\x0c\r\x1b\x1f\x7f\x85\xad\u200b\u200c\u200d\u200e\u202e\u2060\ufeff\ufffd\ue000"
SPACES = [" "] * 12 + ["", "", "  ", "\t", "\xa0", "\u2003", "\u2028", "\u3000"]


def random_letter(draw: random.Random) -> str:
    """Any character of Unicode 3.2 whose category has not changed since."""
    while True:
        letter = chr(draw.randrange(0x20, draw.choice([0x250, 0x3000, 0x10000, 0x30000])))
        category = unicodedata.ucd_3_2_0.category(letter)
        if category not in ("Cn", "Cs") and category == unicodedata.category(letter):
            return letter


def awkward_word(draw: random.Random) -> str:
    word = draw.choice(WORDS)
    cut = draw.randrange(len(word) + 1)
    forms = [
        word.upper(),
        unicodedata.normalize("NFD", word),
        word[:cut] + draw.choice(INVISIBLE) + word[cut:],
        word[:cut] + chr(draw.randrange(0x300, 0x340)) + word[cut:],
        word + word[-1] * draw.randrange(2, 12),
        (word * 101)[: draw.choice([99, 100, 101])] if draw.random() < 0.2 else word.title(),
        "".join(random_letter(draw) for _ in range(draw.randint(1, 5))),
        str(draw.randrange(10 ** draw.randint(1, 12))),
        draw.choice(SPECIALS),
    ]
    return word if draw.random() < 0.5 else draw.choice(forms)


def awkward_lines(count: int, seed: int = 0) -> list[str]:
    """One line in a hundred is longer than any model reads."""
    draw = random.Random(seed)
    lines = ["", " ", "Québec", "a" * 101]
    while len(lines) < count:
        words = 600 if len(lines) % 100 == 10 else draw.randint(1, 16)
        lines.append("".join(awkward_word(draw) + draw.choice(SPACES) for _ in range(words)))
    return lines[:count]


def prompts(count: int, seed: int = 0) -> list[str]:
    """Their lengths are log-normal around 20 words."""
    draw = random.Random(seed)
    return [" ".join(draw.choices(PROSE, k=1 + int(draw.lognormvariate(3, 0.7)))) + "." for _ in range(count)]
