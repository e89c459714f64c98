"""Formulas and labelled names, written out as a KB would have them: "KH2PO4", "Zn2+", "[3H]GABA"."""

import re
import unicodedata


def _table(entries: str) -> dict[str, str]:
    return dict(entry.strip().split(" ", 1) for entry in entries.split(","))


_ELEMENTS = _table(
    "H hydrogen, He helium, Li lithium, Be beryllium, B boron, C carbon, N nitrogen, O oxygen, F fluorine,"
    "Ne neon, Na sodium, Mg magnesium, Al aluminum, Si silicon, P phosphorus, S sulfur, Cl chlorine,"
    "Ar argon, K potassium, Ca calcium, Sc scandium, Ti titanium, V vanadium, Cr chromium, Mn manganese,"
    "Fe iron, Co cobalt, Ni nickel, Cu copper, Zn zinc, Ga gallium, Ge germanium, As arsenic, Se selenium,"
    "Br bromine, Kr krypton, Rb rubidium, Sr strontium, Y yttrium, Zr zirconium, Nb niobium, Mo molybdenum,"
    "Tc technetium, Ru ruthenium, Rh rhodium, Pd palladium, Ag silver, Cd cadmium, In indium, Sn tin,"
    "Sb antimony, Te tellurium, I iodine, Xe xenon, Cs cesium, Ba barium, La lanthanum, Ce cerium,"
    "Nd neodymium, Sm samarium, Eu europium, Gd gadolinium, Tb terbium, Dy dysprosium, Er erbium,"
    "Yb ytterbium, Lu lutetium, Hf hafnium, Ta tantalum, W tungsten, Re rhenium, Os osmium, Ir iridium,"
    "Pt platinum, Au gold, Hg mercury, Tl thallium, Pb lead, Bi bismuth, Rn radon, Ra radium, Th thorium,"
    "U uranium, Pu plutonium"
)
_MOLECULES = _table(
    "H2 hydrogen, N2 nitrogen, O2 oxygen, O3 ozone, Cl2 chlorine, I2 iodine, H2O water, D2O deuterium oxide,"
    "H2O2 hydrogen peroxide, CO carbon monoxide, CO2 carbon dioxide, NO nitric oxide, NO2 nitrogen dioxide,"
    "N2O nitrous oxide, NH3 ammonia, SO2 sulfur dioxide, H2S hydrogen sulfide, CS2 carbon disulfide,"
    "HCN hydrogen cyanide, HCl hydrochloric acid, HBr hydrobromic acid, HNO3 nitric acid,"
    "H2SO4 sulfuric acid, H3PO4 phosphoric acid, H3BO3 boric acid, HClO4 perchloric acid,"
    "HOCl hypochlorous acid, CH4 methane, C2H4 ethylene, CH3OH methanol, MeOH methanol, C2H5OH ethanol,"
    "EtOH ethanol, EtOAc ethyl acetate, AcOH acetic acid, CH3COOH acetic acid, HCOOH formic acid,"
    "HCHO formaldehyde, CH3CN acetonitrile, MeCN acetonitrile, CHCl3 chloroform, CDCl3 chloroform,"
    "CH2Cl2 methylene chloride, Et2O ether, CCl4 carbon tetrachloride, Et3N triethylamine,"
    "SiO2 silicon dioxide, OsO4 osmium tetroxide, Fe3O4 ferrosoferric oxide, As2O3 arsenic trioxide,"
    "SF6 sulfur hexafluoride, H+ protons, NH4+ ammonium compounds"
)
_ANIONS = _table(
    "F fluoride, Cl chloride, Br bromide, I iodide, O oxide, S sulfide, OH hydroxide, CN cyanide,"
    "SCN thiocyanate, N3 azide, NO2 nitrite, NO3 nitrate, SO3 sulfite, HSO3 bisulfite, SO4 sulfate,"
    "S2O3 thiosulfate, S2O8 persulfate, CO3 carbonate, HCO3 bicarbonate, PO4 phosphate, HPO4 phosphate,"
    "H2PO4 phosphate, OCl hypochlorite, ClO hypochlorite, ClO3 chlorate, ClO4 perchlorate, BrO3 bromate,"
    "IO4 periodate, MnO4 permanganate, CrO4 chromate, Cr2O7 dichromate, MoO4 molybdate, WO4 tungstate,"
    "VO4 vanadate, AsO2 arsenite, SeO3 selenite, BH4 borohydride, OAc acetate, CH3COO acetate,"
    "ONOO peroxynitrite, O2 superoxide"
)
_VALENCE = {
    **dict.fromkeys(
        ("O", "S", "SO3", "SO4", "S2O3", "S2O8", "CO3", "HPO4", "CrO4", "Cr2O7", "MoO4", "WO4", "SeO3"), 2
    ),
    **dict.fromkeys(("PO4", "VO4"), 3),
}  # of an anion; the others have 1
# What a metal is called at each of its charges. One that is not listed may have any.
_CATIONS = {
    **{symbol: {1: _ELEMENTS[symbol]} for symbol in ("Li", "Na", "K", "Rb", "Cs", "Ag")},
    **{symbol: {2: _ELEMENTS[symbol]} for symbol in ("Mg", "Ca", "Sr", "Ba", "Zn", "Cd")},
    "NH4": {1: "ammonium"},
    "Fe": {2: "ferrous", 3: "ferric"},
    "Cu": {1: "cuprous", 2: "cupric copper"},
    "Hg": {1: "mercurous", 2: "mercuric"},
    "Co": {2: "cobaltous cobalt"},
}
_METALS = sorted(set(_ELEMENTS) - {*"HBCNOFPSIUVWY", "Cl", "Br"}, key=len, reverse=True)
_ANION = "|".join(sorted(set(_ANIONS) - {"O2"}, key=len, reverse=True))
_SALT = re.compile(rf"({'|'.join(_METALS)}|NH4)([2-9]?)({_ANION})([2-9]?)(?:[·•.*]\d*H2O)?")
_ATOM = re.compile(r"([A-Z][a-z])(?:I{1,3}|IV|VI?)|([A-Z][a-z]?)(?:[2-6]?\++)?")  # with its charge
_MASS = re.compile(r"\A(?:[1-9]\d{1,2}m?|[123](?=H))(?=[A-Z])")
_MARKS = str.maketrans("−–", "--", "()[] ")
_SHIFTED = re.compile("[²³¹⁰⁴-⁻₀-₉]")
_REFERENCE = re.compile("(?<=[a-z]{4})[²³¹⁰⁴-⁹]+")
_PLAIN = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉⁺⁻", "01234567890123456789+-")
_LABEL = re.compile(
    r"\A(?:[(\[]{0,2}(?:[\dU,]+-)?\(?\d{1,3}m?\)?(?:H|C|N|F|P|S|I|Tc)\d?[)\]][- ]?"  # [3H], [1-(14)C]
    r"|(?:[23]H|1[134]C|18F|32P|35S|1(?:23|25|31)I|99mTc)(?:-labell?ed |-)"
    r"|\((?:[+−–±RSEZ-]|\+/[-−]|R,?S)\)-?"
    r"|(?:DL|dl|[DLdl])-)"
)


def _salt(metal: str, count: str, anion: str, anions: str) -> list[str]:
    charge, rest = divmod(int(anions or 1) * _VALENCE.get(anion, 1), int(count or 1))
    names = _CATIONS[metal].get(charge, "") if metal in _CATIONS else _ELEMENTS[metal]
    endings = ("dioxide", "oxide") if (count, anion, anions) == ("", "O", "2") else (_ANIONS[anion],)
    return [] if rest else [f"{name} {ending}" for name in names.split() for ending in endings]


def spelled_out(formula: str) -> list[str]:
    """The names of an element, an ion, a small molecule or a simple salt, the likeliest first."""
    if not 1 < len(formula) <= 20 or formula.islower():  # a lone letter is as often a phase or a group
        return []
    text = _MASS.sub("", unicodedata.normalize("NFKC", formula).translate(_MARKS))
    if text in _MOLECULES:
        return [_MOLECULES[text]]
    if text.endswith("-") and (anion := _ANIONS.get(text[:-1]) or _ANIONS.get(text[:-2])):
        return [anion]
    if (salt := _SALT.fullmatch(text)) and not formula.endswith("(I)"):
        return _salt(*salt.groups())
    atom = _ATOM.fullmatch(text)
    return [_ELEMENTS[symbol]] if atom and (symbol := atom[1] or atom[2]) in _ELEMENTS else []


def on_the_line(text: str) -> str:
    """Raised and lowered characters as plain ones, one for one. A raised reference becomes spaces."""
    if text.isascii() or not _SHIFTED.search(text):
        return text
    return _REFERENCE.sub(lambda match: " " * len(match[0]), text).translate(_PLAIN)


def without_label(name: str) -> str:
    """Without a leading isotope or mark of chirality, which MeSH mostly files under the plain substance."""
    return _LABEL.sub("", name)
