base_default: base
shared: base
from_extra: base
