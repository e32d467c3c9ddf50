galaxy_info: {author: nobody}
dependencies: [base, {role: base, param: dependency}]
