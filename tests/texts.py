"""Texts that engines are apt to read differently, and random ones."""

ODD_TEXTS = [
    "Crème BRÛLÉE, cre\u0300me brule\u0301e!",
    "İSTANBUL \u0131s\u0131 ΟΔΟΣ οδός Straße ПРИВЕТ",
    "I \u2764\ufe0f it 😀😀 👩\u200d👩\u200d👧 \U00020000\U0001fae0",
    "这个很好吃。コーヒー、ดีมาก 한국어 नमस्ते ٣٤",
    "tab\tline\nbreak\r\nno\xa0break\u2028wide\u3000gap\x85end\x1f",
    'it\'s "quoted" it\u2019s \\ $1 ${x} {0} 100% a_b ^[x]$ ¿qué? «si» \uff21\uff22\uff11',
    "   ",
    "",
]


def sentences(rng, count, words=500):
    return [" ".join(f"w{word}" for word in row) for row in rng.integers(0, words, (count, 8))]
