"""Dates and the commonest relative words of a dozen other languages. Words that are ambiguous alone are left out."""

from datetime import date

import regex

from memsluice.text import periods
from memsluice.text.periods import Unit
from memsluice.text.phrases import DIGIT, NOT_ASCII, Phrase, Rules, any_of, numbered
from memsluice_schemas.memories import Period

_RELATIVE: dict[tuple[Unit, int], str] = {
    ("day", -2): "anteayer|antier|avant-hier|vorgestern|l'altro ieri|anteontem|eergisteren|позавчера|前天|一昨日"
    "|おととい|그저께",
    ("day", -1): "ayer|anoche|hier soir|hier matin|gestern|ieri|ontem|gisteren|вчера|wczoraj|dün|أمس|昨天|昨晚|昨日"
    "|きのう|어제",
    ("day", 0): "hoy|aujourd'hui|heute|oggi|hoje|vandaag|сегодня|dzisiaj|bugün|आज|今天|今晚|今日|오늘",
    ("day", 1): "mañana|demain|morgen|domani|amanhã|завтра|jutro|yarın|غدا|غداً|明天|明日|あした|내일",
    ("day", 2): "pasado mañana|après-demain|übermorgen|dopodomani|depois de amanhã|overmorgen|послезавтра|后天"
    "|明後日|모레",
    ("week", -1): "semana pasada|semaine dernière|letzte woche|vorige woche|settimana scorsa|scorsa settimana"
    "|semana passada|vorige week|прошлой неделе|geçen hafta|पिछले हफ्ते|上周|上个星期|先週|지난주",
    ("week", 0): "esta semana|cette semaine|diese woche|questa settimana|deze week|этой неделе|这周|本周|今週|이번 주",
    ("week", 1): "próxima semana|semana que viene|semaine prochaine|nächste woche|prossima settimana"
    "|settimana prossima|semana que vem|volgende week|следующей неделе|gelecek hafta|अगले हफ्ते|下周"
    "|下个星期|来週|다음 주",
    ("month", -1): "mes pasado|mois dernier|letzten monat|mese scorso|scorso mese|mês passado|vorige maand"
    "|прошлом месяце|geçen ay|पिछले महीने|上个月|先月|지난달",
    ("month", 1): "próximo mes|mes que viene|mois prochain|nächsten monat|prossimo mese|mese prossimo|próximo mês"
    "|mês que vem|volgende maand|следующем месяце|gelecek ay|अगले महीने|下个月|来月|다음 달",
    ("year", -1): "año pasado|année dernière|an dernier|letztes jahr|anno scorso|scorso anno|ano passado|vorig jaar"
    "|прошлом году|geçen yıl|पिछले साल|去年|昨年|작년",
    ("year", 0): "este año|cette année|dieses jahr|quest'anno|este ano|dit jaar|этом году|इस साल|今年|올해",
    ("year", 1): "próximo año|año que viene|année prochaine|an prochain|nächstes jahr|prossimo anno|anno prossimo"
    "|próximo ano|ano que vem|volgend jaar|следующем году|gelecek yıl|अगले साल|明年|来年|내년",
}
_SHIFTS = {words: shift for shift, spellings in _RELATIVE.items() for words in spellings.split("|")}
_MONTHS = numbered(
    """enero|janvier|januar|gennaio|janeiro|januari|января febrero|février|februar|febbraio|fevereiro|februari|февраля
    marzo|mars|märz|março|maart|марта abril|avril|april|aprile|апреля mayo|mai|maggio|maio|mei|мая
    junio|juin|juni|giugno|junho|июня julio|juillet|juli|luglio|julho|июля agosto|août|august|augustus|августа
    septiembre|septembre|september|settembre|setembro|сентября octubre|octobre|oktober|ottobre|outubro|октября
    noviembre|novembre|november|novembro|ноября diciembre|décembre|dezember|dicembre|dezembro|december|декабря"""
)
_COUNTS = numbered(
    """un|una|une|einem|einer|um|uma|een|一 dos|deux|zwei|due|dois|duas|twee|два|две|两|二
    tres|trois|drei|tre|três|drie|три|三 cuatro|quatre|vier|quattro|quatro|четыре|四
    cinco|cinq|fünf|cinque|vijf|пять|五 seis|six|sechs|sei|zes|шесть|六
    siete|sept|sieben|sette|sete|семь|七 ocho|huit|acht|otto|oito|восемь|八 nueve|neuf|neun|nove|девять|九
    diez|dix|zehn|dieci|dez|десять|十"""
)
_UNITS: dict[Unit, str] = {
    "day": "días?|dias?|jours?|tag(?:en)?|giorn[oi]|dagen|дня|дней|天|日|일|दिन",
    "week": "semanas?|semaines?|wochen?|settiman[ae]|weken|недел[июь]|周|週間|个星期|주|हफ्ते",
    "month": "mes(?:es|[ei])?|mês|mois|monat(?:en)?|maanden|месяц(?:а|ев)?|个月|[ヶか]月|개월|महीने",
    "year": "años?|anos?|ans?|jahr(?:en)?|ann[oi]|jaar|года?|лет|年|년|साल",
}
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Hangul}"
_START = rf"(?:\b|(?=[{_UNSPACED}])|(?<=[{_UNSPACED}]))"
_END = rf"(?:\b|(?<=[{_UNSPACED}]))"
_UNIT = "|".join(f"(?P<{unit}>{words})" for unit, words in _UNITS.items())
_AMOUNT = rf"(?<![十0-9])(?P<count>[0-9]{{1,3}}|{any_of(_COUNTS)}) ?(?:{_UNIT})"
_WORDS = any_of(_SHIFTS).replace("'", "['’]")
_MONTH = rf"(?P<month>{any_of(_MONTHS)})\b"
_YEAR = r"(?P<year>(?:19|20)[0-9]{2})(?![0-9])"
# "Mañana" and "Morgen" also mean morning, and 上周六 is a Saturday.
_NOT_MORNING = r"(?<!\b(?:la|esta|cada|guten|am|jeden|heute|gestern|den|goede) (?=mañana|morgen))"
_WEEKDAY_NUMBERS = "一二三四五六日"

rule = Rules(
    relative=[NOT_ASCII, *(max(regex.split("[ '-]", words), key=len) for words in _SHIFTS)],
    ago=[NOT_ASCII, "hace", "il", "vor", "fa", "geleden"],
    hier=["hier"],
    digit=[DIGIT],
    script=[NOT_ASCII],
)


# In German, "hier" means here.
@rule("hier", r"\bhier\b(?:(?<=\b(?:j['’]ai|je suis|nous avons|on a)\b.{0,80})|(?=,? (?:je|j['’]ai|nous)\b))")
def _french_yesterday(phrase: Phrase) -> Period:
    return periods.shifted(phrase.today, "day", -1)


@rule("relative", rf"{_START}{_NOT_MORNING}(?P<words>{_WORDS})(?P<weekday>(?<=周)[{_WEEKDAY_NUMBERS}])?{_END}")
def _relative(phrase: Phrase) -> Period:
    unit, count = _SHIFTS[phrase["words"].replace("’", "'")]
    if phrase["weekday"] and unit == "week":
        return periods.weekday(phrase.today, _WEEKDAY_NUMBERS.index(phrase["weekday"]), count)
    return periods.shifted(phrase.today, unit, count)


@rule("ago", rf"(?<!desde )\b(?:hace|il y a|vor|há) {_AMOUNT}\b(?! que\b)")
@rule("ago", rf"{_START}{_AMOUNT} ?(?:fa\b|atrás\b|geleden\b|назад\b|前|전|पहले)")
def _ago(phrase: Phrase) -> Period:
    unit = next(unit for unit in _UNITS if phrase[unit])
    return periods.distant(phrase.today, unit, -(_COUNTS.get(phrase["count"]) or int(phrase["count"])))


@rule("digit", rf"\b(?P<day>[0-3]?[0-9])(?:\.|er|º)? (?:de )?{_MONTH}(?: (?:de |del )?{_YEAR})?")
@rule("digit", rf"\b{_MONTH} (?:de |del )?{_YEAR}")
@rule("digit", rf"(?<=\b(?:en|em|nel|dal|seit|depuis|desde|в) ){_YEAR}")
@rule("script", rf"(?<![0-9])(?:{_YEAR}[年년] ?)?(?P<month>[01]?[0-9])[月월] ?(?P<day>[0-3]?[0-9])[日号일]")
@rule("script", rf"(?<![0-9]){_YEAR}[年년](?: ?(?P<month>[01]?[0-9])[月월])?")
def _date(phrase: Phrase) -> Period | None:
    if not phrase["month"]:
        return periods.year(int(phrase["year"]))
    month = _MONTHS.get(phrase["month"]) or int(phrase["month"])
    if not phrase["day"]:
        return periods.month(int(phrase["year"]), month)
    return phrase.yearly(lambda year: periods.day(date(year, month, int(phrase["day"]))), "nearest")
