"""What a column's name suggests. How its values behave comes first; a name settles what they leave open."""

import re

_ROW = r"(row|sample|specimen|case|record|obs|serial|s|sr|sl)"
ID = re.compile(
    rf"(?i:(.*[ _.-])?id|id[ _].*|{_ROW}?[ _.]*(idx|index|no|nr|#)\.?|{_ROW}[ _.]*(id|num|number)|row|unnamed: \d+)"
    r"|.*[a-z](Id|ID)"
)
COUNT = re.compile(rf"(?i){_ROW}|num|number|key")
"""Names that row numbers may have, but measurements too."""
FILE = re.compile(r"(?i)((file|sample|specimen)[ _.-]?)?name|(.*[ _.-])?(file|path)")
REMARKS = re.compile(r"(?i)remarks?|comments?|notes")
DATE = re.compile(r"(?i)(.*[ _.-])?(date|datetime|timestamp)")
COORDINATE = re.compile(r"(?i)[xyz]")
VARIABLE = re.compile(r"[a-hj-mo-z]|[A-Za-z_]+\d+")
"""Names such as `x` and `ch0`. A sweep of one counts up like row numbers do."""
ANOMALY = re.compile(
    r"(?i)((is|has|machine)[ _.-]?)?(anomal(y|ous)|abnormal|outlier|fault|faulty|failure|attack|defect|fraud|normal)"
    r"([ _.-]?(label|flag|class|type))?\??|labels|y[ _]?true|ground[ _]?truth"
)
"""Names for a column that marks anomalies."""

_NUMBERED = r"[ _.-]*(id|no|nr|num|number|name|code|index|#)?\.?"
SUBJECT = re.compile(rf"(?i)(subject|subj|participant|patient|person|speaker|user|volunteer|proband){_NUMBERED}")
"""Names for who was recorded."""
RECORDING = re.compile(
    r"(?i)(recording|record|session|run|trial|take|experiment|exp|batch|lot|group|file|machine|device|unit|engine"
    rf"|sensor|animal|operator|site|day|date){_NUMBERED}"
)
"""Names for which recording a row belongs to, or where it was made."""

_CLOCK_WORDS = re.compile(
    r"\w*(time|stamp)|time\w+|ts|date|clock|epoch|utc|unix|elapsed|millis|micros|ticks?|counter|zeit"
)
_TIME_UNITS = re.compile(
    r"(milli|micro|nano)?sec(ond)?s?|minutes?|hours?|days?|weeks?|months?|years?|frame|seq(uence)?"
)
_QUANTITY_WORDS = re.compile(
    r"temp(erature)?|humidity|moisture|pressure|volt(age|s)?|battery|current|power|resistance|conductivity|intensity"
    r"|freq(uency)?|wavelength|amplitude|level|gain|ratio|angle|phase|speed|velocity|rpm|force|load|torque|strain|flow"
    r"|mass|weight|length|width|height|depth|size|area|diameter|radius|thickness|volume|distance|altitude|density"
    r"|hardness|viscosity|concentration|dose|ph|age|price|cost|amount|income|score|duration"
)
_LABEL_WORDS = re.compile(r"labels?|class|target|category|cat|kind|type|fault|failure|attack|diagnosis")
_OUTCOME_WORDS = re.compile(r"status|state|condition|health|result|outcome|grade|quality|activity|gesture|species|ok")


def suggests_time(name: str) -> bool:
    """Whether the name is one like `Time (s)` or `elapsedMs`, and not one like `age (years)`."""
    is_symbol = re.match(r"t\b|t_[mun]?s$", name) is not None  # A capital T is a temperature.
    return is_symbol or _has_word(name, _CLOCK_WORDS) or (_has_word(name, _TIME_UNITS) and not suggests_quantity(name))


def suggests_quantity(name: str) -> bool:
    """Whether the name is that of something measured, such as `Temp (°C)`, and not one like `current_time`."""
    return _has_word(name, _QUANTITY_WORDS) and not _has_word(name, _CLOCK_WORDS)


def suggests_label(name: str) -> bool:
    return _has_word(name, _LABEL_WORDS)


def suggests_outcome(name: str) -> bool:
    """Whether a last column of this name, with few values, is more likely a label than an input."""
    return name.lower() == "y" or suggests_label(name) or _has_word(name, _OUTCOME_WORDS)


def _has_word(name: str, wanted: re.Pattern[str]) -> bool:
    return any(map(wanted.fullmatch, words(name)))


def words(name: str) -> list[str]:
    """The words of a name such as `elapsedMs` or `Time (s)`, in lower case."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
