"""The kinds of PostgreSQL message that hide no read, and its words for a statement in other languages."""

import re

from governance.engine.usage.results import Skipped

_HARMLESS = {
    Skipped.TIMING: r"duration: [\d.]+ ms(?:$|  (?:parse|bind|execute fetch from) )|execute fetch from ",
    Skipped.CONNECTION: (
        r"connection (?:received|authorized|authenticated|ready|to client lost)|disconnection:"
        r"|could not (?:receive data from|send data to) client|could not accept SSL|SSL error|unexpected EOF on client"
        r"|(?:incomplete|invalid length of) startup packet|unsupported frontend protocol|terminating connection"
        r"|no pg_hba\.conf entry|pg_hba\.conf rejects|\S+ authentication failed|canceling authentication"
        r'|(?:role|database) "[^"]*" (?:does not exist|is not)|sorry, too many clients|too many connections'
        r"|remaining connection slots|the database system is|PID \d+ in cancel request"
    ),
    Skipped.REPLICATION: (
        r"replication connection authorized|received replication command|starting logical decoding"
        r"|logical decoding |(?:acquired|released) \w+ replication slot|logical replication |exported logical"
        r'|unexpected EOF on standby|standby "|terminating walsender|started streaming WAL|replication terminated'
    ),
    Skipped.SERVER: (
        r"(?:checkpoint|restartpoint)s? (?:starting|complete|are occurring)|recovery restart point|skipping "
        r"|automatic (?:aggressive )?(?:vacuum|analyze)|autovacuum|canceling autovacuum|sending cancel to blocking"
        r'|(?:aggressively )?(?:finished )?(?:vacuuming|analyzing) "|temporary file: '
        r"|process \d+ (?:still waiting for|acquired|detected deadlock|avoided deadlock)"
        r'|parameter "|configuration file |received (?:SIGHUP|\w+ shutdown request|promote request)'
        r"|database system |starting PostgreSQL|listening on |shutting down|aborting any active|background worker "
        r"|redo (?:starts|done|is not)|entering standby mode|consistent recovery state|restored log file"
        r"|last completed transaction|invalid record length|archive (?:command|recovery)|selected new timeline"
        r"|redirecting log output|ending log output|terminating any other active|all server processes terminated"
        r"|there is (?:no|already a) transaction in progress|nonstandard use of "
        r'|\w+ "[^"]*" (?:of relation "[^"]*" )?(?:already exists|does not exist), skipping'
    ),
}
_KINDS = re.compile("|".join(f"(?P<{kind.name}>{pattern})" for kind, pattern in _HARMLESS.items()))
_BY_GROUP: dict[str | None, Skipped] = {kind.name: kind for kind in _HARMLESS}

# In the languages that PostgreSQL 15 is translated into, where they differ from English.
_TRANSLATIONS = {
    "LOG": "LOGG,ჟურნალი,로그,СООБЩЕНИЕ,ЗАПИСУВАННЯ,日志",
    "ERROR": "FEHLER,ERREUR,ERRORE,FEL,შეცდომა,오류,ОШИБКА,ПОМИЛКА,错误",
    "FATAL": "FATALE,FATALT,ფატალური,치명적오류,ВАЖНО,ФАТАЛЬНО,致命错误",
    "STATEMENT": "ANWEISUNG,SENTENCIA,INSTRUCTION ,ISTRUZIONE,SATS,文,ოპერატორი,명령 구문,ОПЕРАТОР,ІНСТРУКЦІЯ,语句",
    "DETAIL": "DETALLE,DÉTAIL,DETTAGLI,DETALJ,詳細,დეტალები,상세정보,ПОДРОБНОСТИ,ВІДОМОСТІ,详细信息",
    "CONTEXT": "ZUSAMMENHANG,CONTEXTO,CONTEXTE ,CONTESTO,KONTEXT,文脈,კონტექსტი,내용,КОНТЕКСТ,上下文",  # noqa: RUF001
}
ENGLISH_LABELS = {word: english for english, words in _TRANSLATIONS.items() for word in words.split(",")}
FOREIGN_STATEMENT = re.compile(
    r"(?:[^:\n]{1,20}: [\d.]+ [^\s,]+[ ,]+)?"
    r"(?:Anweisung|sentencia|instruction|istruzione|sats|文|ოპერატორი|გამოსახულება|명령 구문|оператор|语句"
    r"|(?:Ausführen|ejecutar|exécute|esecuzione di|kör|実行|გაშვება|쿼리실행|выполнение|виконувати|执行) [^:\n]*?) ?: "
)
NOT_ENGLISH = "Some of its messages are not in English, so a change of settings would be missed. Set lc_messages = 'C'."


def harmless_kind(message: str) -> Skipped | None:
    found = _KINDS.match(message)
    return _BY_GROUP.get(found.lastgroup) if found else None
