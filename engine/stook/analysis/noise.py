"""Each language's noise words: dropped from queries, and counted to tell languages apart.

Function words that are also everyday nouns or names (May, will, can; French or, car, été) are
left out, because dropping one would widen a search for it.
"""

_WORDS = {
    "en": """a about above after again against all also am an and any are as at be because been
        before being below between both but by could did do does doing during each few for from
        further had has have having he her here hers herself him himself his how i if in into is
        it its itself me more most my myself no nor not of on once only or other our ours out over
        own same she should so some such than that the their theirs them themselves then there
        these they this those through to too under until upon very was we were what when where
        whether which while who whom whose why with within would you your yours""",
    "fr": """à au aux avec ce ces cet cette comme comment d dans de des dont du elle elles en est
        et être il ils j je l la le les leur leurs lui mais mes mon n ne nos notre nous ont ou où
        par pas pour qu que quel quelle quels qui sa se ses sont sur un une vos votre vous y""",
    "de": """aber als am an auch auf aus bei bis das dass dem den der des die diese dieser durch
        ein eine einem einen einer eines er es für haben ich ihre im in ist mit nach nicht oder
        sich sie sind über um und vom von vor werden wie wir wird wurde zu zum zur""",
    "es": """a al como con cuando de del desde donde el ella en entre es esta este esto están fue
        ha han la las lo los más muy no o para pero por que qué se según sin sobre su sus también
        un una y ya""",
    "it": """a agli ai al alla alle anche che come con da dal dalla degli dei del della delle di e
        è ed gli ha hanno i il in l la le lo ma nei nel nella non o per più questa questo se si
        sono su sul sulla un una uno""",
    "pt": """a à ao aos as com como da das de do dos e é ela ele em entre essa esse está foi mais
        mas na não nas no nos o os ou para pela pelo por que são se seu sua também um uma""",
    "nl": """aan als bij dan dat de deze die dit door een en er heeft hebben het hij ik in is je
        maar met naar niet nog of om ook op over te tot uit van voor wat we worden wordt ze zijn""",
    "sv": """är att av de den denna det detta du efter eller en ett för från har inte jag kan med
        men när och också om på sig ska som till under var vi vid""",
    "da": """af at blev de den denne der det dette du efter eller en er et for fra har hvad ikke
        jeg kan med men meget når noget og også om på sig skal som til ud var ved vi være""",
    "no": """å at av ble de den denne det dette du eller en er et etter for fra har hva ikke jeg
        kan med men mye når noe og også om på seg skal som til ut var ved vi være""",
    "fi": """ei että he hän ja jo joka jos kanssa kuin kun me mitä mukaan mutta myös ne niin ole
        oli olla on ovat se sekä sen tai tämä voi""",
    "hu": """a az azt csak de egy el és ez ezt hogy is kell már meg még mint nem pedig szerint vagy
        van volt""",
    "ro": """a acest această al ale au că care ce cu de din după este fost în la mai nu o pe pentru
        prin să sau se sunt și şi un unei unui""",
    "tr": """ama bir bu çok da daha de değil en gibi her için ile ise kadar ki ne olan olarak sonra
        şu ve veya""",
    "ca": """a al als amb aquest aquesta com d de del dels el els en és i l la les més no o per però
        que són també un una""",
    "id": """adalah akan atau bahwa dalam dan dari dengan di ini itu juga karena ke oleh pada
        sebagai sudah telah tidak untuk yang""",
    "et": """aga ehk ei et ja ka kas kes kui mis nad ning oli oma on see seda selle siis või""",
    "lt": """apie ar arba bei bet buvo dėl į iki ir iš kad kaip kuris nuo su tai taip tik yra""",
    "eu": """baina bat bere da dira du dute edo ere eta ez hau hori izan zen""",
    "ga": """ach ag agus an ar atá bhí chun de do faoi go i is le leis na nó sa seo sin tá""",
    "ru": """а без бы был была были было в во вы для до его ее если же за и из или их к как ко ли мы
        на не но о об он она они от по при с со так также то у что это этот я""",
    "sr": """али би био да до за и из или је као који која на не од по са се су то у што""",
    "el": """αλλά από για δεν είναι ένα η θα και με μια να ο οι που σε στη στην στο τα τη την της
        το τον του των""",
    "ar": """أن إلى إن أو التي الذي على عن في كان لا ما مع من هذا هذه هو هي و""",
    "hi": """और का कि की के को था ने पर भी में यह से है हैं""",
    "ne": """छ छन् तथा थियो पनि भएको मा यो र लागि हो""",
}

NOISE_WORDS = {language: tuple(words.split()) for language, words in _WORDS.items()}
